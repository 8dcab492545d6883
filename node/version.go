package node

// release is set by the linker.
var release = "dev"

// Version names this build.
func Version() string { return release }
