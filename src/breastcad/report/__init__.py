"""This package writes the HTML pages, and holds their templates and figures."""
