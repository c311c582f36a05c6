"""Every error that recapper raises on purpose."""


class RecapperError(Exception):
    """The base of them all."""


class SettingsError(RecapperError, ValueError, TypeError):
    """A setting is unknown, or has a value that cannot work."""


class InputError(RecapperError, ValueError):
    """A message, event or file is malformed, or past a stated limit. Nothing was stored."""


class BudgetError(RecapperError):
    """The system prompt and tools leave no room for the conversation."""


class AccessError(RecapperError):
    """The conversation belongs to another user."""


class StoreError(RecapperError):
    """The store cannot be opened, read or written."""


class ModelError(RecapperError):
    """A call to the summariser or the embedder failed."""


class ModelSetupError(ModelError):
    """The key, the model's name or the address is wrong, so trying again cannot help."""


class ModelOverflowError(ModelError):
    """The prompt does not fit the model's window."""


class BadReplyError(ModelError):
    """The model answered, but the reply is blank, cut off, refused, malformed or unfaithful."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice or message  # for the model; unlike the message, it may quote the conversation
