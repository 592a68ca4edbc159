//go:build !linux

package testrig

import "syscall"

// endWithParent has nothing to ask for here: only Linux can tie a process to its parent.
func endWithParent() *syscall.SysProcAttr { return nil }
