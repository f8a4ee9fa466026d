//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// In both kernels AX points at the first row's entry for the current task, SI at
// that task's eight values, and DI at a row of sums. DX is the width of sums.

// Two Z registers hold one row's sums, of the left panel and of the right, at BX.
#define EACHZ(DO) \
	DO(0, Z0, Z1); DO(1, Z2, Z3); DO(2, Z4, Z5); DO(3, Z6, Z7); \
	DO(4, Z8, Z9); DO(5, Z10, Z11); DO(6, Z12, Z13); DO(7, Z16, Z17); \
	DO(8, Z18, Z19); DO(9, Z20, Z21); DO(10, Z22, Z23); DO(11, Z24, Z25)

#define ZEROZ(row, a, b) \
	VPXORQ a, a, a; \
	VPXORQ b, b, b
#define ADDZ(row, a, b) \
	VBROADCASTSD (row*const_span*8)(AX), Z29; \
	VFMADD231PD Z30, Z29, a; \
	VFMADD231PD Z31, Z29, b
#define STOREZ(row, a, b) \
	VADDPD (DI), a, a; \
	VADDPD 64(DI), b, b; \
	VMOVUPD a, (DI); \
	VMOVUPD b, 64(DI); \
	LEAQ (DI)(DX*8), DI

// func addRowsAVX512(rows, left, right, sums *float64, tasks, width int)
TEXT ·addRowsAVX512(SB), NOSPLIT, $0-48
	MOVQ rows+0(FP), AX
	MOVQ left+8(FP), SI
	MOVQ right+16(FP), BX
	MOVQ sums+24(FP), DI
	MOVQ tasks+32(FP), CX
	MOVQ width+40(FP), DX
	EACHZ(ZEROZ)

task:
	VMOVUPD (SI), Z30
	VMOVUPD (BX), Z31
	PREFETCHT0 512(SI)
	PREFETCHT0 512(BX)
	EACHZ(ADDZ)
	ADDQ $64, SI
	ADDQ $64, BX
	ADDQ $8, AX
	DECQ CX
	JNZ  task

	EACHZ(STOREZ)
	VZEROUPPER
	RET

// Two Y registers hold one row's sums.
#define EACHY(DO) DO(0, Y0, Y1); DO(1, Y2, Y3); DO(2, Y4, Y5); DO(3, Y6, Y7); DO(4, Y8, Y9); DO(5, Y10, Y11)

#define ZEROY(row, a, b) \
	VXORPD a, a, a; \
	VXORPD b, b, b
#define ADDY(row, a, b) \
	VBROADCASTSD (row*const_span*8)(AX), Y14; \
	VFMADD231PD Y12, Y14, a; \
	VFMADD231PD Y13, Y14, b
#define STOREY(row, a, b) \
	VADDPD (DI), a, a; \
	VADDPD 32(DI), b, b; \
	VMOVUPD a, (DI); \
	VMOVUPD b, 32(DI); \
	LEAQ (DI)(DX*8), DI

// func addRowsAVX2(rows, panel, sums *float64, tasks, width int)
TEXT ·addRowsAVX2(SB), NOSPLIT, $0-40
	MOVQ rows+0(FP), AX
	MOVQ panel+8(FP), SI
	MOVQ sums+16(FP), DI
	MOVQ tasks+24(FP), CX
	MOVQ width+32(FP), DX
	EACHY(ZEROY)

task:
	VMOVUPD (SI), Y12
	VMOVUPD 32(SI), Y13
	EACHY(ADDY)
	ADDQ $64, SI
	ADDQ $8, AX
	DECQ CX
	JNZ  task

	EACHY(STOREY)
	VZEROUPPER
	RET

// func widenAVX2(to *float64, from *uint8, n int)
TEXT ·widenAVX2(SB), NOSPLIT, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ n+16(FP), CX

four:
	VPMOVZXBD (SI), X0
	VCVTDQ2PD X0, Y0
	VMOVUPD Y0, (DI)
	ADDQ $4, SI
	ADDQ $32, DI
	SUBQ $4, CX
	JNZ  four

	VZEROUPPER
	RET
