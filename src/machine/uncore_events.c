/* Names are the kernel's, from sysfs. Numbers are from perf's pmu-events, and for the processors
 * that it leaves out (Nehalem, Opteron), from the tables of libpfm4 and LIKWID. */
#include "machine/uncore_events.h"

#define LINE 64

/* Nehalem-EX counts the occupancy of its In Memory Table in whole tables. */
#define IMT_ENTRIES 32

/* Ice Lake also has uncore_imc_free_running_N, which counts the same traffic again. */
#define IMC          "uncore_imc_[0-9]*"
#define FREE_RUNNING "uncore_imc_free_running*"
#define CBOX         "uncore_cbox_*"
#define CHA          "uncore_cha_*"

#define RING       (UNCORE_SANDY_BRIDGE_EP | UNCORE_IVY_BRIDGE_EP)
#define DDR5_MESH  (UNCORE_SAPPHIRE_RAPIDS | UNCORE_GRANITE_RAPIDS)
#define LATER_MESH (UNCORE_ICE_LAKE_SP | DDR5_MESH)
#define CLIENT     (UNCORE_SANDY_BRIDGE | UNCORE_TIGER_LAKE)
#define EARLY_ZEN  (UNCORE_ZEN_2_CHANNELS | UNCORE_ZEN_8_CHANNELS)

/* Skylake's queue events count nothing until the filter lets requests through. */
#define ANY_REQUEST ",filter_all_op,filter_loc,filter_rem,filter_nm,filter_not_nm"

#define FOUR(a, b, c, d, rest)                                                                     \
    "event=" #a rest " event=" #b rest " event=" #c rest " event=" #d rest " "

#define HYPERTRANSPORT      FOUR(0xf6, 0xf7, 0xf8, 0x1f9, ",umask=0x02")
#define HYPERTRANSPORT_NOTE "first sublinks only; with I/O and links within the package"
#define DMC_NOTE            "reads are told from writes by an unconfirmed filter"
#define CMN_NOTE            "taking each request as 64 bytes"

/* clang-format off */
#define RECIPE(what, where, which, worth) \
    .quantity = (what), .pmus = (where), .events = (which), .weight = (worth)

const struct uncore_recipe uncore_recipes[] = {
    /* Intel's memory controllers, as the kernel names them */
    {RECIPE(BYTES_READ, IMC, "cas_count_read_sch0 cas_count_read_sch1", LINE)},
    {RECIPE(BYTES_WRITTEN, IMC, "cas_count_write_sch0 cas_count_write_sch1", LINE)},
    {RECIPE(BYTES_READ, IMC, "cas_count_read", LINE)},
    {RECIPE(BYTES_WRITTEN, IMC, "cas_count_write", LINE)},
    {RECIPE(BYTES_READ, FREE_RUNNING, "read", LINE)},
    {RECIPE(BYTES_WRITTEN, FREE_RUNNING, "write", LINE)},
    {RECIPE(BYTES_READ, FREE_RUNNING, "data_read", LINE)},
    {RECIPE(BYTES_WRITTEN, FREE_RUNNING, "data_write", LINE)},
    {RECIPE(BYTES_READ, "uncore_imc", "data_reads", LINE)},
    {RECIPE(BYTES_WRITTEN, "uncore_imc", "data_writes", LINE)},
    {RECIPE(BYTES_READ, "uncore", "qmc_normal_reads_any", LINE)},
    {RECIPE(BYTES_WRITTEN, "uncore", "qmc_writes_full_any", LINE)},
    {RECIPE(BYTES_READ, "uncore_mbox_*", "bbox_cmds_read", LINE)},

    /* and where it does not. An M-box cannot count its reads and its writes at once. */
    {RECIPE(BYTES_WRITTEN, "uncore_bbox_*", "counter=1,event=0x0c", LINE), .designs = UNCORE_NEHALEM_EX},
    {RECIPE(BYTES_READ, IMC, "event=0x03,umask=0x01", LINE), .designs = UNCORE_XEON_PHI, .note = "DDR only"},
    {RECIPE(BYTES_WRITTEN, IMC, "event=0x03,umask=0x02", LINE), .designs = UNCORE_XEON_PHI, .note = "DDR only"},
    {RECIPE(BYTES_READ, IMC, "event=0x05,umask=0xcf", LINE), .designs = UNCORE_SAPPHIRE_RAPIDS},
    {RECIPE(BYTES_WRITTEN, IMC, "event=0x05,umask=0xf0", LINE), .designs = UNCORE_SAPPHIRE_RAPIDS},
    {RECIPE(BYTES_READ, IMC, "event=0x05,umask=0xcf event=0x06,umask=0xcf", LINE), .designs = UNCORE_GRANITE_RAPIDS},
    {RECIPE(BYTES_WRITTEN, IMC, "event=0x05,umask=0xf0 event=0x06,umask=0xf0", LINE), .designs = UNCORE_GRANITE_RAPIDS},

    /* Intel's queues */
    {RECIPE(QUEUE_OCCUPANCY, "uncore", "event=0x2a,umask=1 event=0x2a,umask=2 event=0x2a,umask=4", 1),
     .designs = UNCORE_NEHALEM, .note = "reads at the memory controller"},
    {RECIPE(QUEUE_TICKS, "uncore", "clockticks", 1)},
    {RECIPE(QUEUE_OCCUPANCY, "uncore_bbox_*", "counter=0,event=0x07", IMT_ENTRIES), .designs = UNCORE_NEHALEM_EX,
     .note = "reads and writes at the memory controller"},
    {RECIPE(QUEUE_TICKS, "uncore_wbox", "clockticks", 1)},
    {RECIPE(QUEUE_OCCUPANCY, CBOX, "event=0x36,umask=0x0a", 1), .designs = RING},
    {RECIPE(QUEUE_TICKS, CBOX, "event=0x00", 1), .designs = RING},
    {RECIPE(QUEUE_OCCUPANCY, CHA, "event=0x36,umask=0x21" ANY_REQUEST, 1), .designs = UNCORE_SKYLAKE_SP},
    {RECIPE(QUEUE_OCCUPANCY, CHA, "event=0x36,umask=0xc001fe01", 1), .designs = LATER_MESH},
    {RECIPE(QUEUE_TICKS, CHA, "event=0x00", 1), .designs = UNCORE_SKYLAKE_SP | UNCORE_ICE_LAKE_SP},
    {RECIPE(QUEUE_TICKS, CHA, "event=0x01", 1), .designs = DDR5_MESH},
    {RECIPE(QUEUE_OCCUPANCY, "uncore_arb*", "event=0x80,umask=0x01", 1), .designs = CLIENT},
    {RECIPE(QUEUE_TICKS, "uncore_clock", "clockticks", 1), .designs = CLIENT},
    {RECIPE(QUEUE_TICKS, "uncore_cbox_0", "clockticks", 1), .designs = CLIENT},

    /* Intel's L3 */
    {RECIPE(L3_MISSES, "uncore", "event=0x09,umask=0x03", 1), .designs = UNCORE_NEHALEM},
    {RECIPE(L3_MISSES, CBOX, "event=0x34,umask=0x88", 1), .designs = UNCORE_SANDY_BRIDGE},
    {RECIPE(L3_MISSES, CBOX, "event=0x35,umask=0x0a", 1), .designs = UNCORE_SANDY_BRIDGE_EP},
    {RECIPE(L3_MISSES, CBOX, "event=0x35,umask=0x03,filter_opc=0x182", 1), .designs = UNCORE_IVY_BRIDGE_EP,
     .note = "data reads only"},
    {RECIPE(L3_MISSES, CHA, "event=0x35,umask=0x21" ANY_REQUEST, 1), .designs = UNCORE_SKYLAKE_SP},
    {RECIPE(L3_MISSES, CHA, "event=0x35,umask=0xc001fe01", 1), .designs = LATER_MESH},

    /* QPI carries 8 bytes of data in a flit, and UPI a line in nine. */
    {RECIPE(LINK_BYTES, "uncore", "qhl_request_remote_reads qhl_request_remote_writes", LINE),
     .note = "the other package's reads and writes of this one's memory"},
    {RECIPE(LINK_BYTES, "uncore_qpi_*", "event=0x00,umask=0x02", 8), .designs = RING},
    {RECIPE(LINK_BYTES, "uncore_upi_*", "event=0x02,umask=0x0f", LINE / 9.0),
     .designs = UNCORE_SKYLAKE_SP | LATER_MESH},

    /* Opterons. K10 counts its northbridge's events on the counters of any one core. */
    {RECIPE(BYTES_MOVED, "cpu", "event=0xe0,umask=0x3f", LINE), .designs = UNCORE_K10},
    {RECIPE(L3_MISSES, "cpu", "event=0x4e1,umask=0xf7", 1), .designs = UNCORE_K10},
    {RECIPE(LINK_BYTES, "cpu", HYPERTRANSPORT, 4), .designs = UNCORE_K10, .note = HYPERTRANSPORT_NOTE},
    {RECIPE(BYTES_MOVED, "amd_nb", "event=0xe0,umask=0x3f", LINE), .designs = UNCORE_BULLDOZER},
    {RECIPE(L3_MISSES, "amd_nb", "event=0x4e1,umask=0xf7", 1), .designs = UNCORE_BULLDOZER},
    {RECIPE(LINK_BYTES, "amd_nb", HYPERTRANSPORT, 4), .designs = UNCORE_BULLDOZER, .note = HYPERTRANSPORT_NOTE},

    /* Zen. The data fabric has an event for each channel and each link. */
    {RECIPE(BYTES_READ, "amd_umc_*", "event=0x0a,rdwrmask=1", LINE), .designs = UNCORE_ZEN4 | UNCORE_ZEN5},
    {RECIPE(BYTES_WRITTEN, "amd_umc_*", "event=0x0a,rdwrmask=2", LINE), .designs = UNCORE_ZEN4 | UNCORE_ZEN5},
    {RECIPE(BYTES_MOVED, "amd_df", "event=0x07,umask=0x38 event=0x47,umask=0x38", LINE),
     .designs = UNCORE_ZEN_2_CHANNELS, .note = "approximate; two channels for each fabric"},
    {RECIPE(BYTES_MOVED, "amd_df", FOUR(0x07, 0x47, 0x87, 0xc7, ",umask=0x38")
                                   FOUR(0x107, 0x147, 0x187, 0x1c7, ",umask=0x38"), LINE),
     .designs = UNCORE_ZEN_8_CHANNELS, .note = "approximate; meant for one NUMA node a package"},
    {RECIPE(L3_MISSES, "amd_l3", "event=0x04,umask=0x01", 1), .designs = EARLY_ZEN | UNCORE_ZEN4 | UNCORE_ZEN5},
    {RECIPE(LINK_BYTES, "amd_df", FOUR(0x7c7, 0x807, 0x847, 0x887, ",umask=0x02"), 32), .designs = EARLY_ZEN,
     .note = "approximate; on Zen 1, with links within the package"},
    {RECIPE(LINK_BYTES, "amd_df", FOUR(0xb5f, 0xb9f, 0xbdf, 0xc1f, ",umask=0xf3e")
                                  FOUR(0xc5f, 0xc9f, 0xcdf, 0xd1f, ",umask=0xf3e"), LINE), .designs = UNCORE_ZEN4},
    {RECIPE(LINK_BYTES, "amd_df", FOUR(0xd5f, 0xd9f, 0xddf, 0xe1f, ",umask=0xf3e")
                                  "event=0xe5f,umask=0xf3e event=0xe9f,umask=0xf3e", LINE), .designs = UNCORE_ZEN5},

    /* NVIDIA Grace */
    {RECIPE(BYTES_READ, "nvidia_scf_pmu_*", "cmem_rd_data", 32)},
    {RECIPE(BYTES_WRITTEN, "nvidia_scf_pmu_*", "cmem_wr_total_bytes", 1)},
    {RECIPE(QUEUE_OCCUPANCY, "nvidia_scf_pmu_*", "cmem_rd_outstanding", 1), .note = "reads of its own memory"},
    {RECIPE(QUEUE_TICKS, "nvidia_scf_pmu_*", "cycles", 1)},
    {RECIPE(L3_MISSES, "nvidia_scf_pmu_*", "scf_cache_refill", 1)},

    /* Other Arm servers: the memory controllers of Altra and Yitian, and the mesh of most */
    {RECIPE(BYTES_READ, "arm_dmc620_*", "clkdiv2_rdwr,mask=1,match=0", LINE), .unplaced = true,
     .note = DMC_NOTE},
    {RECIPE(BYTES_WRITTEN, "arm_dmc620_*", "clkdiv2_rdwr,mask=1,match=1", LINE), .unplaced = true,
     .note = DMC_NOTE},
    {RECIPE(BYTES_READ, "ali_drw_*", "hif_rd", LINE), .unplaced = true},
    {RECIPE(BYTES_WRITTEN, "ali_drw_*", "hif_wr hif_rmw", LINE), .unplaced = true},
    {RECIPE(BYTES_MOVED, "arm_cmn*", "hnf_mc_reqs -hnf_mc_retries", LINE), .note = CMN_NOTE},
    {RECIPE(BYTES_MOVED, "arm_cmn*", "hns_mc_reqs_local_all -hns_mc_retries_local", LINE), .note = CMN_NOTE},
    {RECIPE(L3_MISSES, "arm_cmn*", "hnf_cache_miss", 1)},
    {RECIPE(L3_MISSES, "arm_cmn*", "hns_cache_miss_all", 1)},
    {0},
};
/* clang-format on */
