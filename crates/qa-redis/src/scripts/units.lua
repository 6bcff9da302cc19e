-- The units are a stream, and each round is a consumer group of it. A unit is pending under the node that
-- holds it, or under one of two consumer names that belong to no node. Its delivery count is 1 + the number
-- of nodes lost with it.

local WAITING, SERIAL = "waiting", "serial"
local ALL = 1000000

local function group()
  return "round-" .. build.round
end

local function id_of(number)
  return number .. "-1"
end

local function number_of(id)
  return tonumber(string.match(id, "^%d+"))
end

local function pending(consumer, count)
  local units = {}
  for index, row in ipairs(redis.call("XPENDING", UNITS, group(), "-", "+", count, consumer)) do
    units[index] = { number = number_of(row[1]), losses = row[4] - 1 }
  end
  return units
end

local function move(unit, consumer)
  redis.call("XCLAIM", UNITS, group(), consumer, 0, id_of(unit.number), "RETRYCOUNT", unit.losses + 1, "JUSTID")
end

local function set_waiting(unit)
  move(unit, WAITING)
  build.waiting = build.waiting + 1
end

local function read_fresh(consumer, count)
  build.fresh = build.fresh - count
  return redis.call("XREADGROUP", "GROUP", group(), consumer, "COUNT", count, "STREAMS", UNITS, ">")[1][2]
end

local function release_next_serial()
  local unit = pending(SERIAL, 1)[1]
  build.serial = unit and unit.number or -1
  if unit then
    set_waiting(unit)
  end
end

local function begin_round()
  local round = fetch(group())
  redis.call("XGROUP", "CREATE", UNITS, group(), round.first .. "-0")
  build.fresh, build.unsettled, build.serial = round.count, round.count, -1
  if round.serial > 0 then
    read_fresh(SERIAL, round.serial)
    release_next_serial()
  end
end

local function progress_field(number)
  return "progress:" .. build.round .. ":" .. number
end

local function ticket(number)
  local entry = redis.call("XRANGE", UNITS, id_of(number), id_of(number))[1]
  return { number = number, unit = entry[2][2], progress = redis.call("HGET", BUILD, progress_field(number)) or nil }
end

local function finish_unit(number)
  build.unsettled = build.unsettled - redis.call("XACK", UNITS, group(), id_of(number))
  if number == build.serial then
    release_next_serial()
  end
  if build.unsettled == 0 then
    build.round = build.round + 1
    if not is_done() then
      begin_round()
    end
  end
end

-- Whether one more lost node fails the unit. A node holds at most one such unit, so that a unit which kills
-- nodes fails no other unit with it.
local function is_on_last_try(unit)
  return unit.losses == request.most_losses - 1
end

local function take_waiting(token, wanted, tickets)
  local has_last_try = false
  for _, unit in ipairs(pending(token, ALL)) do
    has_last_try = has_last_try or is_on_last_try(unit)
  end
  for _, unit in ipairs(pending(WAITING, ALL)) do
    if #tickets < wanted and not (has_last_try and is_on_last_try(unit)) then
      has_last_try = has_last_try or is_on_last_try(unit)
      move(unit, token)
      build.waiting = build.waiting - 1
      table.insert(tickets, ticket(unit.number))
    end
  end
end

-- Leases up to `wanted` units to a node. Returned units go first: they were handed out earlier, so they are
-- longer.
local function take(token, wanted)
  local tickets = {}
  if build.waiting > 0 then
    take_waiting(token, wanted, tickets)
  end
  local count = math.min(wanted - #tickets, build.fresh)
  if count > 0 then
    for _, entry in ipairs(read_fresh(token, count)) do
      table.insert(tickets, { number = number_of(entry[1]), unit = entry[2][2] })
    end
  end
  return tickets
end

