-- Leases: a node holds its units for as long as it renews its lease. Leases run on the build's own clock,
-- which almost stops while nobody reaches Redis, so that an outage is not taken for the death of every node.

local function node_field(token)
  return "node:" .. token
end

local function renew(token, node)
  redis.call("ZADD", LEASES, build.clock + build.lease, token)
  if not node.is_live then
    node.is_live, build.nodes = true, build.nodes + 1
  end
end

-- Ends a node's lease, and returns the units that the node held.
local function end_lease(token, node)
  redis.call("ZREM", LEASES, token)
  node.is_live, node.epoch, node.tickets = false, node.epoch + 1, nil
  build.nodes, build.deserted = build.nodes - 1, now
  return is_done() and {} or pending(token, ALL)
end

local function evict(token)
  local node = fetch(node_field(token))
  local units = end_lease(token, node)
  redis.call("HSET", BUILD, node_field(token), cjson.encode(node))
  log({ kind = "evicted", node = node.number, units = #units })
  for _, unit in ipairs(units) do
    if is_on_last_try(unit) then
      log({ kind = "condemned", round = build.round, ticket = ticket(unit.number) })
      build.failures = build.failures + 1
      finish_unit(unit.number)
    else
      set_waiting({ number = unit.number, losses = unit.losses + 1 })
    end
  end
end

local function expire_leases()
  build.clock = build.clock + math.min(math.max(now - build.wound, 0), math.ceil(build.lease / 4))
  build.wound = now
  for _, token in ipairs(redis.call("ZRANGEBYSCORE", LEASES, "-inf", build.clock)) do
    evict(token)
  end
end

