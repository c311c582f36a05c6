"""An HTTP proxy that fits the messages of chat requests, and passes everything else through."""

from recapper.proxy.names import stored_user, tenant_of

__all__ = ["stored_user", "tenant_of"]
