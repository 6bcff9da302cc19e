-- Gives the entries of the log that follow a cursor, and how the build stands.

if not build and not request.uid then
  return false
end
local damaged = damage()
if damaged then
  return damaged
end
if request.cursor and #redis.call("XRANGE", LOG, request.cursor, request.cursor) == 0 then
  return forgotten()
end
pass_time()
save()

local entries = redis.call("XRANGE", LOG, request.cursor and "(" .. request.cursor or "-", "+", "COUNT", request.count)
return { cjson.encode(standing()), entries }
