package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay-eval/assay/internal/overwrite"
)

const outputAnnotation = "output"

// writes declares the flags that name a file which the command writes. Before the
// command starts, each is checked against its arguments, against every other flag
// whose help names a FILE, PATH or DIR, and against the files of any run.
//
// A flag that names a folder is left to the library call that fills the folder.
func writes(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.Flags().SetAnnotation(name, outputAnnotation, nil))
	}
	cmd.PreRunE = checkOutputs
}

func checkOutputs(cmd *cobra.Command, inputs []string) error {
	var outputs []*pflag.Flag
	inputs = slices.Clone(inputs)
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		placeholder, _ := pflag.UnquoteUsage(f)
		list, repeatable := f.Value.(pflag.SliceValue)
		switch _, output := f.Annotations[outputAnnotation]; {
		case f.Value.String() == "":
		case output:
			outputs = append(outputs, f)
		case !slices.Contains([]string{"FILE", "PATH", "DIR"}, placeholder):
		case repeatable:
			inputs = append(inputs, list.GetSlice()...)
		default:
			inputs = append(inputs, f.Value.String())
		}
	})
	for i, f := range outputs {
		if err := overwrite.CheckFile(f.Value.String(), inputs...); err != nil {
			return fmt.Errorf("--%s: %w", f.Name, err)
		}
		for _, other := range outputs[:i] {
			if overwrite.Same(other.Value.String(), f.Value.String()) {
				return fmt.Errorf("--%s and --%s name the same file", other.Name, f.Name)
			}
		}
	}
	return nil
}

// deliver writes data to the file out, or to standard output if out is empty.
func (e Env) deliver(data []byte, out string) error {
	if out == "" {
		_, err := e.Stdout.Write(data)
		return err
	}
	return os.WriteFile(out, data, 0o666)
}
