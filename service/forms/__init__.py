"""What makes every POST form safe. A template writes a plain form, and a handler redirects.

`markup` gives each form a ticket and its draft as the page is rendered. `submission` handles a
form once however often it is sent, and keeps what was entered when it cannot be handled.
"""
