"""Importing this stops a client that would fetch or report something, before it reaches the network."""

import sys

errors = []


def _stay_on_loopback(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        errors.append(f"The client tried to reach {host}.")
        raise PermissionError(errors[-1])


sys.addaudithook(_stay_on_loopback)
