"""The values that `@name` draws from: model-written ones, and Faker's."""

from collections import defaultdict
from collections.abc import Callable

from faker import Faker

from halfbeat.lab.training.generated.requests.grammar import FOLDER, literal

FAKES_PER_POOL = 1200
_LOCALES = ("en_US", "en_GB", "en_IN", "en_IE", "es_MX", "de_DE", "it_IT", "fr_FR", "sw", "nl_NL")


def _fakers() -> dict[str, Callable[[], str]]:
    world = Faker(_LOCALES)
    world.seed_instance(0)
    local = world["en_US"]
    locales = [local, local, *world.factories]
    return {
        "first": lambda: local.random.choice(locales).first_name(),
        "last": lambda: local.random.choice(locales).last_name(),
        "town": lambda: local.location_on_land()[2],
        "made_up_town": local.city,
        "state": local.state,
        "state_code": local.state_abbr,
        "any_country": local.country,
        "street": local.street_address,
        "street_name": local.street_name,
        "firm": local.company,
        "any_job": lambda: local.job().split(",")[0].split("/")[0].split("(")[0].strip().lower(),
        "email": lambda: local.email(safe=False),
        "user": local.user_name,
        "domain": local.domain_name,
        "ip": local.ipv4,
        "uuid": lambda: str(local.uuid4()),
        "hex": lambda: local.hexify("^" * local.random_int(7, 12)),
        "zone": local.timezone,
        "noun": lambda: local.word(part_of_speech="noun"),
        "cap": lambda: local.word(part_of_speech="noun").title(),
        "adjective": lambda: local.word(part_of_speech="adjective").title(),
        "slogan": lambda: local.catch_phrase().lower(),
    }


def read_pools() -> dict[str, list[str]]:
    """A line is `name: a|b`. Where lines share a name, each is as likely as the others."""
    pools = defaultdict(list)
    for name, fake in _fakers().items():
        pools[name] = [literal(" ".join(fake().split())) for _ in range(FAKES_PER_POOL)]
    for path in sorted(FOLDER.glob("pools/*.txt")):
        for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
            name, pattern = line.split(": ", 1)
            pools[name].append(pattern)
    return dict(pools)
