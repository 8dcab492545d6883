// Package version names this build.
package version

// release is set by the linker.
var release = "dev"

// String returns the version.
func String() string { return release }
