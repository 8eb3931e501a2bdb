# The libraries behind sensors and series files.
