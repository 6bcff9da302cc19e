-- The start of every script: the state of the build, which is one JSON field, and its log.

local BUILD, UNITS, LOG, LEASES, FOUNDER = unpack(KEYS)
local EXPIRY_RENEWAL_MS = 60000

local request = cjson.decode(ARGV[1])
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function fetch(field)
  local json = redis.call("HGET", BUILD, field)
  return json and cjson.decode(json)
end

local build = fetch("state")

local function log(entry, attachment)
  redis.call("XADD", LOG, "*", "entry", cjson.encode(entry), "attachment", attachment or "")
end

local function save(...)
  if now - build.renewed > EXPIRY_RENEWAL_MS then
    build.renewed = now
    for _, key in ipairs({ BUILD, UNITS, LOG, LEASES }) do
      redis.call("PEXPIRE", key, request.expiry)
    end
  end
  redis.call("HSET", BUILD, "state", cjson.encode(build), ...)
end

-- Returns an error if Redis has lost any of the build.
local function integrity_error()
  if not build or (request.uid and request.uid ~= build.uid) then
    return { err = "QALOST no longer has it" }
  elseif build.has_forgotten then
    return { err = "QALOST went back to an earlier state of it" }
  elseif redis.call("EXISTS", UNITS, LOG, LEASES) < 3 then
    return { err = "QALOST has only a part of it" }
  end
end

-- Marks the build as lost, for a caller that has seen more of it than Redis has. Results may be gone, so the
-- build is lost for all nodes.
local function mark_rolled_back()
  build.has_forgotten = true
  save()
  return integrity_error()
end

local function is_done()
  return build.round >= build.rounds
end

local function is_halted()
  return build.most_failures > 0 and build.failures >= build.most_failures
end

local function is_over()
  return build.nodes == 0 and (is_done() or is_halted())
end

local function build_status()
  return {
    uid = build.uid,
    lease_milliseconds = build.lease,
    round = build.round,
    is_done = is_done(),
    is_halted = is_halted(),
    is_over = is_over(),
    is_red = build.is_red or build.failures > 0,
    is_reused = build.is_reused,
    status = build.status,
    nodes = build.nodes,
    deserted_milliseconds = build.nodes == 0 and math.max(now - build.deserted, 0) or 0,
  }
end

