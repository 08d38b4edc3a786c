"""Joins a running cluster, and fails within seconds where Ray would try for minutes."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import ray
import ray._private.services as services
from ray._raylet import AuthenticationTokenLoader, GcsClient  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError, RayError

from islands.core.errors import InputError, IslandsError
from islands.runner.ray_backend.environment import attaching_environment
from islands.runner.ray_backend.head import knock
from islands.runner.ray_backend.import_path import OwnImportPath
from islands.runner.ray_backend.overrides import QUIET, forget_token, overridden
from islands.runner.signals import SignalGuard

_NODE_SECONDS = 3
_STANDARD_ERROR = 2
_BRIEF = {"RAY_gcs_rpc_server_connect_timeout_s": "1", "RAY_py_gcs_connect_timeout_s": "5"}
_TOKEN_CURE = "put the cluster's token in RAY_AUTH_TOKEN, or name its file in RAY_AUTH_TOKEN_PATH"


@contextmanager
def attached_ray(address: str) -> Iterator[None]:
    with SignalGuard() as signals, ExitStack() as cleanup:
        logger = logging.getLogger("ray")
        cleanup.callback(logger.setLevel, logger.level)
        cleanup.callback(forget_token)
        logger.setLevel(logging.CRITICAL)
        address = _found() if address == "auto" else address
        try:
            own_address = knock(address)
        except OSError as error:
            reason = error.strerror or error
            raise InputError(
                f"nothing answers at {address} ({reason}); give the address of a running Ray head"
            ) from None
        cleanup.callback(ray.shutdown)
        _attach(address, own_address)
        with signals.released():
            yield


def _found() -> str:
    try:
        address = str(services.get_ray_address_from_environment("auto", None))
    except ConnectionError:
        raise InputError("no Ray cluster runs on this machine; start one, or leave out --address") from None
    if "://" in address or ":" not in address:
        raise InputError(f"RAY_ADDRESS is {address!r}, which is not a head's HOST:PORT; give that as --address")
    return address


def _attach(address: str, own_address: str) -> None:
    # Ray would learn this machine's address by a route to a public name server.
    no_lookup = (services, "get_node_ip_address", lambda *_: own_address), (services, "resolve_ip_for_localhost", str)
    with attaching_environment(), overridden(*no_lookup):
        forget_token()
        if "RAY_AUTH_MODE" not in os.environ:
            has_token = AuthenticationTokenLoader.instance().has_token(ignore_auth_mode=True)
            os.environ["RAY_AUTH_MODE"] = "token" if has_token else "disabled"
            forget_token()
        elif os.environ["RAY_AUTH_MODE"].lower() == "token" and not AuthenticationTokenLoader.instance().has_token():
            raise InputError(f"there is no token for the cluster at {address}; {_TOKEN_CURE}")
        _probe(address)
        try:
            ray.init(address=address, job_config=OwnImportPath(), **QUIET)
        except Exception as error:
            raise IslandsError(f"cannot join the cluster at {address}: {' '.join(str(error).split())}") from error


@contextmanager
def _without_native_log() -> Iterator[None]:
    """Until it has a log file, Ray's native code reports a failed connection on standard error."""
    kept = os.dup(_STANDARD_ERROR)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), _STANDARD_ERROR)
        yield
    finally:
        os.dup2(kept, _STANDARD_ERROR)
        os.close(kept)


def _probe(address: str) -> None:
    try:
        with attaching_environment(**_BRIEF), _without_native_log():
            forget_token()  # Ray reads its time limits with the mode
            client = GcsClient(address=address)
    except AuthenticationError:
        raise InputError(f"the cluster at {address} refused our token; {_TOKEN_CURE}") from None
    except RayError:
        raise InputError(f"no Ray head answers at {address}; its usual port is 6379") from None
    finally:
        forget_token()
    try:
        services.get_node_to_connect_for_driver(client, timeout_seconds=_NODE_SECONDS)
    except RuntimeError:
        raise InputError(
            f"this machine is no node of the cluster at {address}; run the command on its head, "
            f"or join with `ray start --address={address} --num-cpus=0`"
        ) from None
