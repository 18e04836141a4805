"""Each engine's account, and every API key that has been seen on the way to one."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

import trio

from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.sandbox import accounts
from claudex.sandbox.accounts import Account
from claudex.sandbox.environment import RELAY_URL
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.network.route import Endpoint

_FRESH_SECONDS = 300  # As long as a CLI itself keeps what its key command printed.
_MIN_SECRET_LENGTH = 8  # A local server's key such as "none" would be found in any page.


class Keyring:
    def __init__(self, host_info: HostInfo) -> None:
        self._host_info = host_info
        self._seen: set[str] = set()

    async def account(self, provider: Provider) -> Account:
        """Raises a Refusal of the kind `auth`."""
        cli = self._host_info.cli(provider)
        account = await cli.sign_in.account(self._host_info.seen_by(cli), cli, RELAY_URL)
        for endpoint in account.endpoints.values():
            self._seen |= accounts.secret_headers(endpoint.headers)
        return account

    def renewing(
        self, provider: Provider, account: Account
    ) -> Callable[[], Awaitable[Mapping[str, Endpoint]]]:
        """The account's endpoints, read again now and then: a run can outlast a helper's key."""
        lock, read_at = trio.Lock(), trio.current_time()

        async def endpoints() -> Mapping[str, Endpoint]:
            nonlocal account, read_at
            async with lock:
                if trio.current_time() - read_at > _FRESH_SECONDS:
                    account, read_at = await self.account(provider), trio.current_time()
                return account.endpoints

        return endpoints

    async def secrets(self) -> frozenset[bytes]:
        for cli in list(self._host_info.clis.values()):
            host_info = self._host_info.seen_by(cli)
            self._seen |= {
                host_info.environment.get(name, "") for name in cli.sign_in.key_variables
            }
            with suppress(Refusal):  # Another engine's broken settings must not stop a build.
                self._seen |= await cli.sign_in.secrets(host_info, cli)
        found = (secret.encode(errors="replace") for secret in self._seen)
        return frozenset(secret for secret in found if len(secret) >= _MIN_SECRET_LENGTH)
