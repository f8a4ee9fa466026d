
# The manifests are those from after the change, so none may stay.
find /app -name node_modules -prune -o -type f -exec rm {} +
