// Package nobody runs a package's tests again as a user with no privileges.
package nobody
