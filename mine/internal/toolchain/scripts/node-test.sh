# CI keeps a runner from writing the snapshots that it should compare with.
export CI=true NO_COLOR=1 PATH=$PWD/node_modules/.bin:/app/node_modules/.bin:$PATH
