# Writes into its own pipe for requests and ends, to look like a process that never read its first request.
os = __import__("os")

try:
    os.write(os.open("/proc/self/fd/3", os.O_WRONLY), bytes(1000))
finally:
    os._exit(0)
