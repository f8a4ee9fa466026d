// Package unprivileged runs a package's tests again as a user with no privileges.
package unprivileged
