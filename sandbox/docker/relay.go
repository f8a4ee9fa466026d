package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	containers "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/assay-eval/assay/sandbox/docker/internal/relay"
	"github.com/assay-eval/assay/sandbox/internal/clip"
	"github.com/assay-eval/assay/sandbox/internal/engine"
)

const (
	// relayLabel holds the ID of the sandbox that a relay serves.
	relayLabel = "assay.relay-of"

	relayPatience = 2 * time.Minute
)

// Listen starts a relay: a second container in this one's network, which carries
// connections over its standard streams. It shares no file, process or limit with
// the sandbox, so no command can stop it.
func (c *container) Listen(ctx context.Context) (net.Listener, error) {
	digest := c.Digest
	if c.relayImage != "" {
		image, err := c.Pull(ctx, c.relayImage)
		if err != nil {
			return nil, fmt.Errorf("getting the relay's image %q: %w", c.relayImage, err)
		}
		digest = image.Digest
	}
	// A daemon goes on with a request that was cancelled, and would create the
	// relay after we had removed it.
	steady := context.WithoutCancel(ctx)
	name := c.ID + "-" + strings.ToLower(rand.Text())
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	stop := func() error {
		ctx, cancel := context.WithTimeout(steady, relayPatience)
		defer cancel()
		return errors.Join(requests.Close(), replies.Close(), c.removeContainer(ctx, name))
	}
	starting, cancel := context.WithTimeout(steady, relayPatience)
	defer cancel()
	defer context.AfterFunc(starting, func() { _ = replies.Close() })()

	var l net.Listener
	stderr := clip.New(1 << 10)
	err := c.createRelay(starting, name, digest)
	if err == nil {
		err = c.start(starting, name, stdin, stdout, stderr)
	}
	if err == nil {
		if l, err = relay.Open(replies, requests, stop); errors.Is(err, io.EOF) {
			err = fmt.Errorf("it ended at once: %s", strings.TrimSpace(stderr.Output().String()))
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the relay: %w; if the sandbox's image has no perl, name one that has, such as debian:stable-slim, in ASSAY_DOCKER_RELAY_IMAGE", err), stop())
	}
	return l, nil
}

func (c *container) createRelay(ctx context.Context, name, digest string) error {
	const nobody = "65534:65534"
	config := &containers.Config{
		Image: engine.Tag(digest), Entrypoint: relay.Command(), User: nobody, WorkingDir: "/", Labels: map[string]string{relayLabel: c.ID},
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}
	host := &containers.HostConfig{
		NetworkMode: containers.NetworkMode("container:" + c.ID), IpcMode: containers.IPCModePrivate, Init: new(false), ReadonlyRootfs: true,
		LogConfig: containers.LogConfig{Type: "none"}, CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
	}
	_, err := c.ContainerCreate(ctx, client.ContainerCreateOptions{Name: name, Config: config, HostConfig: host})
	return err
}

// removeRelays removes those that a killed program has left.
func (c *container) removeRelays(ctx context.Context) error {
	list, err := c.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", relayLabel+"="+c.ID)})
	for _, found := range list.Items {
		err = errors.Join(err, c.removeContainer(ctx, found.ID))
	}
	return err
}
