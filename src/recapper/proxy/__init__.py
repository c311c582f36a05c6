"""An HTTP proxy that fits the messages of chat requests, and passes everything else through."""

from recapper.proxy.names import stored_user
from recapper.proxy.tenants import tenant_of

__all__ = ["stored_user", "tenant_of"]
