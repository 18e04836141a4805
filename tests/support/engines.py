"""The installed engines, as the tests need them."""

from claudex.engines.catalog import installed

ENGINES = installed()
NAMES = {provider: engine.name for provider, engine in ENGINES.items()}
IDENTITIES = {provider: engine.identity for provider, engine in ENGINES.items()}
CLIS = ENGINES.clis({})
