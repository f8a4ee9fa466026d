tar --no-same-owner -xf /tmp/tree.tar
rm /tmp/tree.tar

# One commit and no history, so that git diff shows an agent its own work.
git init -q --template=
mkdir .git/info
echo node_modules >.git/info/exclude
git -c core.looseCompression=0 add -A
git -c user.name=developer -c user.email=developer@localhost -c gc.auto=0 commit -q --allow-empty -m 'Starting point'

