// Package enginesuite checks and times what the back ends on a daemon have in common.
package enginesuite
