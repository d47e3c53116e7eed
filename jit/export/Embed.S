// Holds Runtime.cpp and all that it needs, as one object file, for Export.cpp.

.section .note.GNU-stack, "", %progbits
.section .rodata
.globl sdfuseRuntimeStart, sdfuseRuntimeEnd
.hidden sdfuseRuntimeStart, sdfuseRuntimeEnd
sdfuseRuntimeStart:
.incbin "runtime.o"
sdfuseRuntimeEnd:
