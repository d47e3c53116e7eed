// Every named op. The build writes the list of families.

include "ops/Families.td"
