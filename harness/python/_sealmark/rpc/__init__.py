"""Objects across the two sides.

Plain data is copied, and the copies (`twins`) are kept alike. Library classes cross by name (`names`). Anything else
stays with its owner, and the other side holds a handle (`mirrors`) whose every use is a request (`peer`).
"""
