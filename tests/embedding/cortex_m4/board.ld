/* Arm's MPS2 board with the AN386 image, whose memory at 0 stands in for flash and can be written. */
ENTRY(reset)
stack_top = 0x20010000;
SECTIONS {
  .text 0 : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
  .rows : { *(.rows) }
}
