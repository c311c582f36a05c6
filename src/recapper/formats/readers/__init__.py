"""One module for each kind of file that conversations are saved in. `recapper.formats.files` chooses among them.

A reader's `claims` says whether the input is of its kind, and its `read` turns the input into providers' messages.
Whatever a reader leaves out of a conversation, it reports in `Request.warnings`.
"""
