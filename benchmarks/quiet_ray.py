"""`ray start`, with none of Ray's attempts to reach the internet.

python benchmarks/quiet_ray.py THIS_NODES_ADDRESS [OPTIONS OF `ray start`]
"""

import os
import sys
from unittest.mock import patch

from ray._private import services
from ray._private.node import Node
from ray.scripts.scripts import start

address, *options = sys.argv[1:]
# Ray finds its address by asking for the route to a public name server. This stops its other processes from
# doing so, and they are told the address anyway.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
with (
    patch.object(services, "node_ip_address_from_perspective", lambda _: address),
    # The dashboard's process asks clouds' metadata services and reports to Ray, whatever the settings say.
    patch.object(Node, "start_api_server"),
):
    start([f"--node-ip-address={address}", "--disable-usage-stats", "--log-style=record", *options])
