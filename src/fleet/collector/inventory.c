#include "fleet/collector/inventory.h"

#include "base/scoped.h"

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return strcmp(a, b);
}

static void service_free(void *data)
{
    ServiceInventory *service = data;
    g_tree_unref(service->versions);
    g_tree_unref(service->labels);
    g_free(service);
}

static ServiceInventory *service_of(GTree *services, char *name)
{
    ServiceInventory *service = g_tree_lookup(services, name);
    if (service)
        return service;
    service = g_new(ServiceInventory, 1);
    *service = (ServiceInventory){{.name = name},
                                  g_tree_new_full(compare_names, NULL, NULL, g_free),
                                  g_tree_new_full(compare_names, NULL, NULL, g_free)};
    g_tree_insert(services, name, service);
    return service;
}

static Presence *presence_of(GTree *presences, char *name)
{
    Presence *presence = g_tree_lookup(presences, name);
    if (!presence)
        g_tree_insert(presences, name, presence = g_memdup2(&(Presence){.name = name}, sizeof(Presence)));
    return presence;
}

/* A device's sightings come together. */
static void count(Presence *presence, const Sighting *sighting)
{
    presence->devices += presence->devices == 0 || presence->last_device != sighting->device;
    presence->last_device = sighting->device;
    presence->last_start_ns = MAX(presence->last_start_ns, sighting->last_start_ns);
}

static int compare_devices(const void *a, const void *b)
{
    return COMPARE(((const Sighting *)a)->device, ((const Sighting *)b)->device);
}

GTree *inventory_new(GArray *sightings)
{
    GTree *services = g_tree_new_full(compare_names, NULL, NULL, service_free);
    g_array_sort(sightings, compare_devices);
    EACH_ITEM (Sighting, sighting, sightings) {
        ServiceInventory *service = service_of(services, sighting->source.service);
        count(&service->whole, sighting);
        count(presence_of(service->versions, sighting->source.version), sighting);
        for (char **label = sighting->source.labels; *label; label++)
            count(presence_of(service->labels, *label), sighting);
    }
    return services;
}

static int compare_latest_first(const void *a, const void *b)
{
    return COMPARE((*(Presence *const *)b)->last_start_ns, (*(Presence *const *)a)->last_start_ns);
}

GPtrArray *presences_by_recency(GTree *presences)
{
    GPtrArray *list = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(presences); node; node = g_tree_node_next(node))
        g_ptr_array_add(list, g_tree_node_value(node));
    g_ptr_array_sort(list, compare_latest_first);
    return list;
}
