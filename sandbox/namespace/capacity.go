//go:build linux

package namespace

func withLimit(err error) error { return err }
