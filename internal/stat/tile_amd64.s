//go:build !purego

#include "textflag.h"

// ADDROW adds one resample's count of the current task, times the task's twelve
// values in Y12 to Y14, to that resample's sums.
#define ADDROW(count, a, b, c) \
	VBROADCASTSD count, Y15; \
	VFMADD231PD Y12, Y15, a; \
	VFMADD231PD Y13, Y15, b; \
	VFMADD231PD Y14, Y15, c

#define ZEROROW(a, b, c) \
	VXORPD a, a, a; \
	VXORPD b, b, b; \
	VXORPD c, c, c

#define STOREROW(a, b, c) \
	VMOVUPD a, (DI); \
	VMOVUPD b, 32(DI); \
	VMOVUPD c, 64(DI); \
	LEAQ (DI)(DX*8), DI

// func tileFMA(counts, panel, sums *float64, tasks, width int)
TEXT ·tileFMA(SB), NOSPLIT, $0-40
	MOVQ counts+0(FP), AX
	MOVQ panel+8(FP), SI
	MOVQ sums+16(FP), DI
	MOVQ tasks+24(FP), CX
	MOVQ width+32(FP), DX
	LEAQ (AX)(CX*8), R8
	LEAQ (R8)(CX*8), R9
	LEAQ (R9)(CX*8), R10
	XORQ BX, BX
	ZEROROW(Y0, Y1, Y2)
	ZEROROW(Y3, Y4, Y5)
	ZEROROW(Y6, Y7, Y8)
	ZEROROW(Y9, Y10, Y11)

task:
	VMOVUPD (SI), Y12
	VMOVUPD 32(SI), Y13
	VMOVUPD 64(SI), Y14
	ADDROW((AX)(BX*8), Y0, Y1, Y2)
	ADDROW((R8)(BX*8), Y3, Y4, Y5)
	ADDROW((R9)(BX*8), Y6, Y7, Y8)
	ADDROW((R10)(BX*8), Y9, Y10, Y11)
	ADDQ $96, SI
	INCQ BX
	CMPQ BX, CX
	JLT  task

	STOREROW(Y0, Y1, Y2)
	STOREROW(Y3, Y4, Y5)
	STOREROW(Y6, Y7, Y8)
	STOREROW(Y9, Y10, Y11)
	VZEROUPPER
	RET
