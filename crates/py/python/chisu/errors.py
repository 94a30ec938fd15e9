"""The package's exceptions. A wrong argument raises TypeError or ValueError, and a file OSError, as usual."""

from __future__ import annotations


class Error(Exception):
    """The base of all of these."""


class FormatError(Error, ValueError):
    """The input is not a key, a ciphertext or a sealed file in any known form."""


class PassphraseError(Error):
    """The passphrase is missing, empty or wrong."""


class DecryptionError(Error):
    """The key is another, or the ciphertext was changed."""


class InvalidTag(DecryptionError):
    """In GCM or CCM, the key, the nonce, the ciphertext or the associated data differs."""


class InvalidSignature(Error):
    """The signature is missing, or is not this key's for this data and signer id."""


class AlreadyFinalized(Error):
    """The cipher context has ended."""


class NotYetFinalized(Error):
    """The cipher context has no tag yet."""


class ClientError(Error):
    """The base of the messenger's errors."""


class Unreachable(ClientError, ConnectionError):
    """The relay or a partner's cannot be reached, or is too busy. Trying again is safe."""


class Refused(ClientError):
    """The relay refused, as it does a spent invitation, a suspended account or a revoked device."""


class NotFound(ClientError, LookupError):
    """There is no such device, person, group, message or file."""


class NotAllowed(ClientError):
    """The group's rules or the account's settings forbid it, or the domains are not partners."""


class KeyChanged(ClientError):
    """Somebody's key has changed. Compare safety numbers with them, then call accept_key."""


class VaultError(ClientError):
    """The device's folder is busy, full or damaged."""


class OutboxError(ClientError):
    """Something was queued, and has not got as far as was asked. `ids` names all of the call's messages."""

    def __init__(self, reason: str, ids: list[str]) -> None:
        super().__init__(reason, ids)
        self.ids = ids

    def __str__(self) -> str:
        return str(self.args[0])


class StillQueued(OutboxError):
    """It is safe in the outbox, and goes with a later sync. Do not send it again."""


class SendFailed(OutboxError):
    """A message was refused, and will never go."""
