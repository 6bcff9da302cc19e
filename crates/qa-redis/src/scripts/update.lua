-- Renews a node's lease, records what the node has done, and gives it units. The node's report is the second
-- argument.

local function record_exit_status(status)
  if build.status == 0 then
    build.status = status
  end
end

local function accept(update, node)
  record_exit_status(update.status)
  if #ARGV[2] > 0 then
    log({ kind = "reported", node = node.number }, ARGV[2])
  end
  build.failures, build.is_red = build.failures + update.failures, build.is_red or update.is_red
  for _, progress in ipairs(update.progress) do
    redis.call("HSET", BUILD, progress_field(progress[1]), progress[2])
  end
  for _, number in ipairs(update.settled) do
    finish_unit(number)
  end
  if update.wanted > 0 and update.round == build.round and not is_done() and not is_halted() then
    return take(request.token, update.wanted)
  end
end

local function leave(departure, node)
  local units = end_lease(request.token, node)
  for _, unit in ipairs(units) do
    set_waiting(unit)
  end
  record_exit_status(departure.status)
  log({ kind = "left", node = node.number, units = #units, departure = departure })
end

local problem = integrity_error()
if problem then
  return problem
end
expire_leases()

local node, update = fetch(node_field(request.token)), request.update
if not node or request.sequence > node.sequence + 1 then
  return mark_rolled_back()
end

-- A call whose answer was lost comes again, and must change nothing the second time.
if request.sequence > node.sequence then
  node.sequence, node.is_accepted, node.tickets = request.sequence, false, nil
  if not node.is_live and not is_over() then
    log({ kind = "returned", node = node.number })
  end
  if not is_over() then
    renew(request.token, node)
    -- The epoch is a fencing token: what a node did under a lease that it has lost counts for nothing.
    node.is_accepted = update ~= nil and update.epoch == node.epoch
  end
  if node.is_accepted then
    local tickets = accept(update, node)
    node.tickets = tickets and #tickets > 0 and tickets or nil
  end
  if node.is_live and update and update.departure then
    leave(update.departure, node)
  end
end
save(node_field(request.token), cjson.encode(node))
return cjson.encode({ is_accepted = node.is_accepted, epoch = node.epoch, leased_units = node.tickets, build_status = build_status() })
