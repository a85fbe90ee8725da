#include "base/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/text.h"

int address_bits(struct address address)
{
    return address.family == AF_INET ? 32 : 128;
}

struct address address_from_bytes(int family, const void *bytes)
{
    static const uint8_t mapped_ipv4[12] = {[10] = 0xff, 0xff};
    if (family == AF_INET6 && memcmp(bytes, mapped_ipv4, sizeof mapped_ipv4) == 0) {
        family = AF_INET;
        bytes = (const char *)bytes + sizeof mapped_ipv4;
    }
    struct address address = {.family = (sa_family_t)family};
    address.prefix = (uint8_t)address_bits(address);
    memcpy(address.bytes, bytes, address.prefix / 8U);
    return address;
}

bool address_parse(const char *text, struct address *address)
{
    char plain[INET6_ADDRSTRLEN] = "";
    uint8_t bytes[16] = {0};
    const char *slash = strchr(text, '/');
    bool bracketed = *text == '[';
    size_t length = strcspn(text + bracketed, bracketed ? "]%" : "/%");
    if (length >= sizeof plain)
        return false;
    memcpy(plain, text + bracketed, length);
    int family = strchr(plain, ':') ? AF_INET6 : AF_INET;
    if (inet_pton(family, plain, bytes) != 1)
        return false;
    *address = address_from_bytes(family, bytes);
    long prefix = slash ? parse_count(slash + 1) : address->prefix;
    address->prefix = (uint8_t)prefix;
    return prefix >= 0 && prefix <= address_bits(*address);
}

struct address address_from_socket(const struct sockaddr *socket_address)
{
    const void *raw = socket_address;
    if (socket_address && socket_address->sa_family == AF_INET)
        return address_from_bytes(AF_INET, &((const struct sockaddr_in *)raw)->sin_addr);
    if (socket_address && socket_address->sa_family == AF_INET6)
        return address_from_bytes(AF_INET6, &((const struct sockaddr_in6 *)raw)->sin6_addr);
    return (struct address){0};
}

socklen_t address_to_socket(struct address address, struct sockaddr_storage *socket_address)
{
    *socket_address = (struct sockaddr_storage){.ss_family = address.family};
    if (address.family == AF_INET) {
        memcpy(&((struct sockaddr_in *)socket_address)->sin_addr, address.bytes, 4);
        return sizeof(struct sockaddr_in);
    }
    memcpy(&((struct sockaddr_in6 *)socket_address)->sin6_addr, address.bytes, 16);
    return sizeof(struct sockaddr_in6);
}

const char *address_into(char text[INET6_ADDRSTRLEN], struct address address)
{
    return inet_ntop(address.family, address.bytes, text, INET6_ADDRSTRLEN) ?: "";
}

const char *address_text(struct address address)
{
    const char *text = address_into(allocate(INET6_ADDRSTRLEN), address);
    bool single = !address.family || address.prefix == address_bits(address);
    return single ? text : format("%s/%d", text, address.prefix);
}

bool address_equal(struct address a, struct address b)
{
    return a.family == b.family && memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

bool network_contains(struct address network, struct address address)
{
    unsigned whole = network.prefix / 8U, spare = network.prefix % 8U;
    return network.family == address.family && memcmp(network.bytes, address.bytes, whole) == 0 &&
           (spare == 0 || (network.bytes[whole] ^ address.bytes[whole]) >> (8 - spare) == 0);
}

bool address_is_any(struct address address)
{
    return address_equal(address, (struct address){.family = address.family});
}

bool address_is_loopback(struct address address)
{
    return network_contains((struct address){AF_INET, 8, {127}}, address) ||
           address_equal(address, (struct address){AF_INET6, 128, {[15] = 1}});
}

bool address_is_link_local(struct address address)
{
    return network_contains((struct address){AF_INET, 16, {169, 254}}, address) ||
           network_contains((struct address){AF_INET6, 10, {0xfe, 0x80}}, address);
}
