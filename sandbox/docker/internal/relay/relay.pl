# The far end of package relay, which describes the frames. It loads no module,
# so a bare perl will do. The numbers are Linux's.
my ($AF_INET, $SOCK_STREAM, $IPPROTO_TCP, $TCP_NODELAY, $MSG_DONTWAIT) = (2, 1, 6, 1, 0x40);
my ($chunk, $most_connections) = (1 << 18, 256);

my (%socket, %may_read, %unsent, $serial);
my $input = '';

sub frame { print pack('a N N/a*', $_[0], $_[1], $_[2] // '') }

sub read_connection {
    my ($id) = @_;
    delete $may_read{$id};
    my $data;
    sysread($socket{$id}, $data, $chunk) ? frame('D', $id, $data) : frame('E', $id);
}

sub write_connection {
    my ($id) = @_;
    my $EAGAIN = 11;
    my $sent = send($socket{$id}, $unsent{$id}, $MSG_DONTWAIT);
    return if !defined $sent && $! == $EAGAIN;
    substr($unsent{$id}, 0, $sent // 0, '');
    return if defined $sent && length $unsent{$id};
    delete $unsent{$id};
    frame(defined $sent ? 'A' : 'C', $id);
}

sub accept_connection {
    accept(my $connection, LISTENER) or return;
    setsockopt($connection, $IPPROTO_TCP, $TCP_NODELAY, 1);
    $socket{++$serial} = $connection;
    $may_read{$serial} = 1;
    frame('O', $serial);
}

sub read_host {
    sysread(STDIN, $input, $chunk, length $input) or exit;
    while (length($input) >= 9) {
        my ($kind, $id, $size) = unpack('a N N', $input);
        return if length($input) < 9 + $size;
        my $data = substr(substr($input, 0, 9 + $size, ''), 9);
        next if !$socket{$id};
        if    ($kind eq 'D') { $unsent{$id} = $data }
        elsif ($kind eq 'A') { $may_read{$id} = 1 }
        else                 { delete $_->{$id} for \%socket, \%may_read, \%unsent }
    }
}

$SIG{PIPE} = 'IGNORE';
binmode STDIN;
binmode STDOUT;
$| = 1;
socket(LISTENER, $AF_INET, $SOCK_STREAM, 0)
    && bind(LISTENER, pack('S n C4 x8', $AF_INET, 0, 127, 0, 0, 1))
    && listen(LISTENER, 1024)
    or die "cannot listen: $!\n";
frame('L', unpack('x2 n', getsockname(LISTENER)));

while (1) {
    my ($readable, $writable) = ('', '');
    vec($readable, fileno(STDIN), 1) = 1;
    vec($readable, fileno(LISTENER), 1) = 1 if keys(%socket) < $most_connections;
    vec($readable, fileno($socket{$_}), 1) = 1 for keys %may_read;
    vec($writable, fileno($socket{$_}), 1) = 1 for keys %unsent;
    select($readable, $writable, undef, undef) > 0 or next;
    vec($readable, fileno($socket{$_}), 1) && read_connection($_) for keys %may_read;
    vec($writable, fileno($socket{$_}), 1) && write_connection($_) for keys %unsent;
    accept_connection() if vec($readable, fileno(LISTENER), 1);
    read_host() if vec($readable, fileno(STDIN), 1);
}
