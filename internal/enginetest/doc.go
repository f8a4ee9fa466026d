// Package enginetest starts a containerd and a dockerd that belong to one test,
// makes images for them, and checks what their back ends have in common.
package enginetest
