#include "plan.h"

#include <endian.h>
#include <stdio.h>

#include <weft/alloc.h>
#include <weft/plan.h>

#include "../command.h"
#include "../output.h"

struct listing {
    const struct weft_node_config *node;
    json_t *writes; /* NULL for text. */
    json_t *passed_over;
};

/* With a `reason`, the value is not written. */
static void list_value(const struct listing *listing, const struct weft_write *write,
                       const char *reason)
{
    const struct weft_entry *entry = weft_dict_find(listing->node->dict, write->index, write->sub);
    enum weft_type type = entry ? entry->type : WEFT_U32;
    const char *name = entry ? entry->name : "";
    if (listing->writes) {
        append_json(reason ? listing->passed_over : listing->writes,
                    json_pack("{so,so,so,ss*}", "object",
                              json_sprintf("%04X:%02X", write->index, write->sub), "name",
                              json_text(name), "value", json_value(type, write->data, write->size),
                              "reason", reason));
        return;
    }
    printf("    %04X:%02X %s ", write->index, write->sub, reason ? " " : "=");
    if (type == WEFT_U32 && write->index < WEFT_INDEX_MANUFACTURER &&
        write->size == sizeof(uint32_t)) {
        /* These are bit fields, for the most part. */
        printf("0x%08X", (unsigned)little_endian(write->data, write->size));
    } else {
        char *value = need(weft_value_format(type, write->data, write->size));
        printf("%-10s", value);
        weft_free(value);
    }
    printf(reason ? "  %s (%s)\n" : "  %s\n", name, reason);
}

static void list_write(const struct listing *listing, const struct weft_write *write)
{
    list_value(listing, write, NULL);
}

static void heading(const struct listing *listing, const char *text)
{
    if (!listing->writes)
        printf("  %s\n", text);
}

static void list_number(const struct listing *listing, unsigned index, unsigned sub, uint32_t value)
{
    const struct weft_entry *entry =
        weft_dict_find(listing->node->dict, (uint16_t)index, (uint8_t)sub);
    uint64_t bytes = htole64(value);
    list_write(listing, &(struct weft_write){(uint16_t)index, (uint8_t)sub, (const uint8_t *)&bytes,
                                             entry && entry->size ? entry->size : sizeof value});
}

static void list_pdo(const struct listing *listing, const struct weft_pdo_plan *pdo)
{
    unsigned mapping = pdo->index + WEFT_PDO_TO_MAPPING;
    list_number(listing, pdo->index, WEFT_SUB_COB_ID, pdo->cob_id | WEFT_COB_INVALID);
    if (pdo->cob_id & WEFT_COB_INVALID)
        return;
    list_number(listing, pdo->index, WEFT_SUB_TRANSMISSION, pdo->transmission);
    if (pdo->inhibit_100us.set)
        list_number(listing, pdo->index, WEFT_SUB_INHIBIT, pdo->inhibit_100us.value);
    if (pdo->timer_ms.set)
        list_number(listing, pdo->index, WEFT_SUB_EVENT_TIMER, pdo->timer_ms.value);
    if (pdo->sync_start.set)
        list_number(listing, pdo->index, WEFT_SUB_SYNC_START, pdo->sync_start.value);
    list_number(listing, mapping, 0, 0);
    for (unsigned i = 0; i < pdo->mapping_count; i++)
        list_number(listing, mapping, i + 1, pdo->mapping[i]);
    list_number(listing, mapping, 0, pdo->mapping_count);
    list_number(listing, pdo->index, WEFT_SUB_COB_ID, pdo->cob_id);
}

static void describe_pdo(const struct weft_pdo_plan *pdo, json_t *pdos)
{
    char name[16];
    snprintf(name, sizeof name, "%cPDO %u", weft_is_tpdo(pdo->index) ? 'T' : 'R',
             weft_pdo_number(pdo->index));
    if (pdos) {
        json_t *mapping = need(json_array());
        for (unsigned i = 0; i < pdo->mapping_count; i++)
            append_json(mapping, json_integer(pdo->mapping[i]));
        append_json(pdos, json_pack("{ss,sI,si,so}", "pdo", name, "cob_id", (json_int_t)pdo->cob_id,
                                    "transmission", pdo->transmission, "mapping", mapping));
    } else if (pdo->cob_id & WEFT_COB_INVALID) {
        printf("  %s is %s\n", name, pdo->as_found ? "not used" : "disabled");
    } else {
        printf("  %s on 0x%03X", name, pdo->cob_id & WEFT_ID_MASK);
        if (pdo->other_identifier)
            printf(" or 0x%03X", pdo->other_identifier & WEFT_ID_MASK);
        printf(", type %u%s:", pdo->transmission,
               pdo->as_found                          ? ", as in its EDS"
               : pdo->commissioned && !pdo->mentioned ? ", from its DCF"
                                                      : "");
        for (unsigned i = 0; i < pdo->mapping_count; i++)
            printf(" %04X:%02X", weft_mapped_by(pdo->mapping[i]).index,
                   weft_mapped_by(pdo->mapping[i]).sub);
        putchar('\n');
    }
}

static void list_parameters(const struct listing *listing, const struct weft_node_plan *plan,
                            bool written)
{
    size_t listed = 0;
    for (size_t i = 0; i < plan->parameter_count; i++) {
        enum weft_parameter_use use = plan->parameters[i].use;
        if (use == WEFT_PARAMETER_IN_PDO || (use == WEFT_PARAMETER_WRITTEN) != written)
            continue;
        if (!listed++)
            heading(listing, written ? "from its DCF, where it differs" : "passed over in its DCF");
        list_value(listing, &plan->parameters[i].value,
                   written ? NULL : weft_parameter_use_name(use));
    }
}

static void list_supervision(const struct listing *listing, const struct weft_node_plan *plan)
{
    if (plan->unasked_life_factor) {
        heading(listing, "to supervise it both ways, if it answers node guarding");
        list_number(listing, WEFT_INDEX_GUARD_TIME, 0, plan->unasked_guard_ms);
        list_number(listing, WEFT_INDEX_LIFE_FACTOR, 0, plan->unasked_life_factor);
    } else if (plan->unasked_heartbeat_ms) {
        heading(listing, "to supervise it, unless it has a faster heartbeat");
        list_number(listing, WEFT_INDEX_HEARTBEAT, 0, plan->unasked_heartbeat_ms);
    }
    if (plan->unasked_consumer) {
        heading(listing, "for it to supervise the master, in the first entry that is free");
        list_number(listing, WEFT_INDEX_HEARTBEAT_CONSUMERS, 1, plan->unasked_consumer);
    }
}

/* In the order of the boot. */
static void list_node(const struct listing *listing, const struct weft_node_plan *plan,
                      json_t *pdos)
{
    const struct weft_node_config *node = plan->config;
    bool booted = !node->skip_boot;
    if (booted && node->restore_sub)
        list_number(listing, WEFT_INDEX_RESTORE, node->restore_sub, WEFT_SIGNATURE_LOAD);
    for (size_t i = 0; i < plan->setting_count; i++)
        list_write(listing, &plan->settings[i]);
    list_parameters(listing, plan, true);
    for (const struct weft_pdo_plan *pdo = plan->pdos;
         plan->pdo_count && pdo < plan->pdos + plan->pdo_count; pdo++) {
        describe_pdo(pdo, pdos);
        if (booted && !node->trust_pdos && !pdo->as_found)
            list_pdo(listing, pdo);
    }
    bool stamped = booted && (node->configuration_date || node->configuration_time);
    if (booted && (node->write_count || stamped))
        heading(listing, "then");
    for (size_t i = 0; booted && i < node->write_count; i++)
        list_write(listing, &node->writes[i]);
    if (stamped) {
        list_number(listing, WEFT_INDEX_CONFIGURATION_STAMP, 1, node->configuration_date);
        list_number(listing, WEFT_INDEX_CONFIGURATION_STAMP, 2, plan->stamp_time);
    }
    list_supervision(listing, plan);
    list_parameters(listing, plan, false);
}

static void print_node(const char *bus, const struct weft_node_plan *plan)
{
    const struct weft_node_config *node = plan->config;
    printf("%s node %u", bus, node->id);
    if (node->name)
        printf(" (%s)", node->name);
    printf("%s%s\n", node->mandatory ? ", mandatory" : "",
           node->skip_boot ? ": boot is false, so nothing is checked or written" : "");
    static const char *const fields[] = {"type", "vendor", "product", "revision", "serial"};
    unsigned expected = 0;
    for (unsigned field = 0; !node->skip_boot && field < WEFT_IDENTITY_FIELDS; field++)
        if (plan->identity[field])
            printf("%s %s 0x%X", expected++ ? "," : "  expects", fields[field],
                   plan->identity[field]);
    if (expected)
        putchar('\n');
    if (node->software_version && !node->skip_boot)
        printf("  expects software 0x%X%s\n", node->software_version,
               node->software ? ", and downloads it if that differs" : "");
    if (plan->timeout_ms)
        printf("  lost after %u ms without %s\n", plan->timeout_ms,
               plan->guard_ms || plan->unasked_life_factor ? "an answer to guarding"
                                                           : "a heartbeat");
    else
        puts("  not monitored");
    list_node(&(struct listing){.node = node}, plan, NULL);
}

static void print_node_json(const char *bus, const struct weft_node_plan *plan)
{
    struct listing listing = {plan->config, need(json_array()), need(json_array())};
    json_t *pdos = need(json_array());
    list_node(&listing, plan, pdos);
    json_t *identity = need(json_array());
    for (unsigned field = 0; field < WEFT_IDENTITY_FIELDS; field++)
        append_json(identity, json_integer(plan->identity[field]));
    print_json(json_pack("{ss,so,si,so,sI,so,so,so}", "event", "plan", "bus", json_text(bus),
                         "node", plan->config->id, "identity", identity, "timeout_ms",
                         (json_int_t)plan->timeout_ms, "pdos", pdos, "writes", listing.writes,
                         "passed_over", listing.passed_over));
}

static void print_bus(const struct weft_bus_config *bus, const struct weft_plan *plan, bool json)
{
    for (size_t i = 0; i < bus->node_count; i++)
        (json ? print_node_json : print_node)(bus->name, weft_plan_node(plan, bus->nodes[i].id));
    if (!json && !bus->master.heartbeat_ms && weft_plan_heartbeat_ms(plan))
        printf("%s: the master sends a heartbeat every %u ms for its nodes to supervise\n",
               bus->name, weft_plan_heartbeat_ms(plan));
    double percent = 100 * weft_plan_bus_load(plan);
    if (json)
        print_json(json_pack("{ss,so,sf}", "event", "load", "bus", json_text(bus->name), "percent",
                             percent));
    else
        printf("%s: bus load up to %.1f%% of %u kbit/s\n", bus->name, percent,
               bus->master.bit_rate ? bus->master.bit_rate / 1000 : 1000);
}

/* Buses made from one anchor have the same warnings, which are printed once. */
static void print_warnings(const struct weft_plan *plan, json_t *printed)
{
    const char *text;
    for (size_t i = 0; (text = weft_plan_warning(plan, i)); i++) {
        if (!json_object_get(printed, text))
            warning("%s", text);
        json_object_set_new_nocheck(printed, text, json_true());
    }
}

int print_plans(const struct weft_config *config, bool json)
{
    json_t *printed = need(json_object());
    struct weft_error error;
    int result = 0;
    for (size_t i = 0; !result && i < config->bus_count; i++) {
        struct weft_plan *plan = NULL;
        result = weft_plan_open(&config->buses[i], &plan, &error);
        if (!result) {
            print_bus(&config->buses[i], plan, json);
            print_warnings(plan, printed);
        }
        weft_plan_close(plan);
    }
    json_decref(printed);
    return result ? fail(EXIT_FAILED, "%s", error.message) : EXIT_DONE;
}
