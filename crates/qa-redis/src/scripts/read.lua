-- Returns the status of the build, and the entries of the log that follow a cursor.

if not build and not request.uid then
  return false
end
local problem = integrity_error()
if problem then
  return problem
end
if request.cursor and #redis.call("XRANGE", LOG, request.cursor, request.cursor) == 0 then
  return mark_rolled_back()
end
expire_leases()
save()

local entries = redis.call("XRANGE", LOG, request.cursor and "(" .. request.cursor or "-", "+", "COUNT", request.count)
return { cjson.encode(build_status()), entries }
