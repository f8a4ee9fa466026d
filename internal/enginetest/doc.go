// Package enginetest starts a containerd and a dockerd that belong to one test,
// and makes images for them.
package enginetest
