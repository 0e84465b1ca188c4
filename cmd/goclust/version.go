package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/goclust/goclust/engine"
)

func versionCommand() *cli.Command {
	return &cli.Command{
		Name:  "version",
		Usage: "print the versions of goclust and Go, the platform and its kernels",
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return usageErrorf(c, "unexpected argument %q", c.Args().First())
			}
			_, err := fmt.Fprintln(c.App.Writer, strings.Join(versionLines(), "\n"))
			return err
		},
	}
}

func versionLines() []string {
	name := "goclust " + version()
	if isStatic() {
		name += ", static: without RDMA and GPUs"
	}
	return []string{
		name,
		fmt.Sprintf("%s %s/%s, %s kernels", runtime.Version(), runtime.GOOS, runtime.GOARCH, engine.Kernels()),
	}
}

// release is set by the linker in "make dist".
var release string

// version is the tag, or the date and commit, that was stamped into the build.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return release
}

func isStatic() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-tags" && slices.Contains(strings.Split(s.Value, ","), "static")
	})
}
