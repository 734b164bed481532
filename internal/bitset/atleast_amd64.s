//go:build !purego

#include "textflag.h"

// BELOW shifts into AX a bit for each of four values that is below the floor.
#define BELOW(offset) \
	VPCMPGTQ offset(SI), Y0, Y1; \
	VMOVMSKPD Y1, BX; \
	SHLQ $4, AX; \
	ORQ BX, AX

// func atLeastAVX2(values *[64]int64, floor int64) uint64
TEXT ·atLeastAVX2(SB), NOSPLIT, $0-24
	MOVQ values+0(FP), SI
	VPBROADCASTQ floor+8(FP), Y0
	ADDQ $384, SI
	MOVL $4, CX

loop:
	BELOW(96)
	BELOW(64)
	BELOW(32)
	BELOW(0)
	SUBQ $128, SI
	DECL CX
	JNZ loop

	NOTQ AX
	MOVQ AX, ret+16(FP)
	VZEROUPPER
	RET
