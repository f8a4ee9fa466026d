//go:build !purego

package stat

import (
	"testing"

	"golang.org/x/sys/cpu"
)

func TestOlderProcessorsGiveTheSameProducts(t *testing.T) {
	features := cpu.X86
	defer func() { cpu.X86 = features }()
	cpu.X86.HasAVX512F = false
	t.Run("without AVX-512", TestProductsAreExact)
	cpu.X86.HasAVX2 = false
	t.Run("without AVX2", TestProductsAreExact)
}
