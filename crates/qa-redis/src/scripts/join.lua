-- Adds a node to the build. If the node has sent the build's manifest and units, it creates the build first.

local function create_build(founding)
  redis.call("DEL", BUILD, UNITS, LOG, LEASES, FOUNDER)
  build = {
    uid = founding.uid, lease = request.lease, most_failures = founding.most_failures,
    started = now - request.age, wound = now, clock = 0, renewed = 0, deserted = now,
    rounds = #founding.rounds, round = 0, fresh = 0, waiting = 0, unsettled = 0,
    seats = 0, nodes = 0, failures = 0, is_red = false, is_reused = false, status = 0,
  }
  redis.call("HSET", BUILD, "terms", request.terms, "charter", ARGV[2])
  for index, round in ipairs(founding.rounds) do
    redis.call("HSET", BUILD, "round-" .. (index - 1), cjson.encode(round))
  end
  -- These two placeholders keep both keys from ever being empty, so a key that is missing was lost.
  redis.call("XGROUP", "CREATE", UNITS, "none", "0", "MKSTREAM")
  redis.call("ZADD", LEASES, "+inf", "none")
  for index = 3, #ARGV do
    redis.call("XADD", UNITS, id_of(index - 3), "unit", ARGV[index])
  end
  if not is_done() then
    begin_round()
  end
end

local function add_node()
  build.seats = build.seats + 1
  local name = "node " .. build.seats .. " (" .. request.host .. ")"
  local node = { number = build.seats, name = name, epoch = 0, sequence = 0 }
  renew(request.token, node)
  local offset = now - request.age - build.started
  log({ kind = "joined", node = node.number, name = name, workers = request.workers, offset = offset })
  save(node_field(request.token), cjson.encode(node))
  return node
end

local function differences(terms)
  local own, names = cjson.decode(request.terms), {}
  for name, value in pairs(cjson.decode(terms)) do
    if own[name] ~= value then
      table.insert(names, name)
    end
  end
  table.sort(names)
  return table.concat(names, ", ")
end

local function joined_reply(node)
  return cjson.encode({ kind = "joined", name = node.name, build_status = build_status() })
end

if not build and request.founding then
  create_build(request.founding)
  return joined_reply(add_node())
elseif not build then
  -- A plan can be large, so only one node sends its own. If that node dies, another node's turn comes.
  redis.call("SET", FOUNDER, request.token, "NX", "PX", request.lease)
  return cjson.encode({ kind = redis.call("GET", FOUNDER) == request.token and "must_create" or "pending" })
end

local problem = integrity_error()
if problem then
  return problem
end
expire_leases()

local terms, node = redis.call("HGET", BUILD, "terms"), fetch(node_field(request.token))
if terms ~= request.terms then
  log({ kind = "refused", host = request.host, differences = differences(terms) })
  build.is_reused = is_over()
  save()
  return cjson.encode({ kind = "refused", settings = terms, build_status = build_status() })
elseif node then
  save()
  return joined_reply(node)
elseif is_done() or is_halted() then
  save()
  return cjson.encode({ kind = "late", build_status = build_status() })
end
return joined_reply(add_node())
