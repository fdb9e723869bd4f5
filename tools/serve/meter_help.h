/* What the machine's meters mean, for Prometheus's HELP lines. */
#pragma once

/* `quantity` is a meter's name without its scope. The text has no full stop. */
const char *meter_help(const char *quantity);
