"""The week's calls as pages, files and the API show them."""
