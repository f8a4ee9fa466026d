# "host" is this machine's own /usr, so nothing is downloaded. To share the task,
# name a public image such as debian:12-slim instead.
FROM host
WORKDIR /app
COPY app /app
