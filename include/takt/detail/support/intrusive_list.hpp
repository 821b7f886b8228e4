#pragma once

#include <boost/intrusive/list.hpp>

namespace takt::detail {

/// Leaves its list in constant time, without being told which list that is.
template <class Tag>
using list_hook =
    boost::intrusive::list_base_hook<boost::intrusive::tag<Tag>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, class Tag = T>
using list_of = boost::intrusive::list<T, boost::intrusive::base_hook<list_hook<Tag>>,
                                       boost::intrusive::constant_time_size<false>>;

} // namespace takt::detail
