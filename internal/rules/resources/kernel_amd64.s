//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define CONSTANT(name, value) \
	DATA name<>+0(SB)/8, value; DATA name<>+8(SB)/8, value; \
	DATA name<>+16(SB)/8, value; DATA name<>+24(SB)/8, value; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

CONSTANT(one, $1.0)
CONSTANT(half, $0.5)
CONSTANT(hundred, $100.0)
CONSTANT(noSign, $0x7fffffffffffffff)

// Adding 2^52 leaves a small whole number in the low bits of a float.
CONSTANT(twoTo52, $0x4330000000000000)

#define TRUNC(y) VROUNDPD $3, y, y

// PERCENTAGE leaves in y the whole percentage of a resource that stays free, or
// that would be in use.
#define PERCENTAGE(spare, request, allocatable, y) \
	VMOVUPD spare(SI), y; \
	VSUBPD request, y, y; \
	VMAXPD Y6, y, y; \
	VMULPD Y14, y, y; \
	VMULPD allocatable(SI), Y5, Y2; \
	VADDPD Y2, y, y; \
	VDIVPD allocatable(SI), y, y; \
	TRUNC(y)

// SHARE leaves in y the share of a resource that would be in use.
#define SHARE(used, request, allocatable, y) \
	VADDPD used(SI), request, y; \
	VDIVPD allocatable(SI), y, y; \
	VMINPD Y8, y, y

// func scoreNodesAVX2(totals *[64]int64, s *scorePage, a *scoreInput)
TEXT ·scoreNodesAVX2(SB), NOSPLIT, $0-24
	MOVQ totals+0(FP), DI
	MOVQ s+8(FP), SI
	MOVQ a+16(FP), AX
	VMOVUPD scoreInput_cpu(AX), Y10
	VMOVUPD scoreInput_memory(AX), Y11
	VMOVUPD scoreInput_paddedCPU(AX), Y12
	VMOVUPD scoreInput_paddedMemory(AX), Y13
	VMOVUPD scoreInput_perFree(AX), Y14
	VMOVUPD scoreInput_perAllocatable(AX), Y5
	VXORPD Y6, Y6, Y6
	VMOVUPD hundred<>(SB), Y7
	VMOVUPD one<>(SB), Y8
	VMOVUPD half<>(SB), Y9
	VMOVUPD twoTo52<>(SB), Y4
	MOVL $16, CX

loop:
	PERCENTAGE(scorePage_spareCPU, Y12, scorePage_cpu, Y0)
	PERCENTAGE(scorePage_spareMemory, Y13, scorePage_memory, Y1)
	VMULPD scoreInput_cpuPart(AX), Y0, Y0
	VMULPD scoreInput_memoryPart(AX), Y1, Y1
	VADDPD scoreInput_nudge(AX), Y0, Y0
	VADDPD Y1, Y0, Y0
	TRUNC(Y0)
	VMULPD scoreInput_fitWeight(AX), Y0, Y0 // the weighted NodeResourcesFit

	SHARE(scorePage_usedCPU, Y10, scorePage_cpu, Y2)
	SHARE(scorePage_usedMemory, Y11, scorePage_memory, Y3)
	VSUBPD Y3, Y2, Y2
	VMULPD Y9, Y2, Y2
	VANDPD noSign<>(SB), Y2, Y2
	VSUBPD Y2, Y8, Y2
	VMULPD Y7, Y2, Y2
	TRUNC(Y2) // the balance with the pod
	VMOVUPD scorePage_balance(SI), Y3
	VMULPD scoreInput_perBefore(AX), Y3, Y3
	VSUBPD scoreInput_offset(AX), Y3, Y3
	VMULPD scoreInput_perAfter(AX), Y2, Y2
	VSUBPD Y3, Y2, Y2
	TRUNC(Y2)
	VMULPD scoreInput_balanceWeight(AX), Y2, Y2 // the weighted BalancedAllocation

	VADDPD Y2, Y0, Y0
	VADDPD Y4, Y0, Y0
	VPXOR Y4, Y0, Y0
	VMOVDQU Y0, (DI)
	ADDQ $32, SI
	ADDQ $32, DI
	DECL CX
	JNZ loop
	VZEROUPPER
	RET
